terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
  }
}

provider "k8sreach" {
  config_path    = "~/.kube/config"
  config_context = "production"
}

resource "k8sreach_wait" "web" {
  namespace = "shop"
  name      = "web"
}

output "url" {
  value = k8sreach_wait.web.url
}
