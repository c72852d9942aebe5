# A Gateway route that is checked again at each release. "make demo" applies it with a good release and a broken one.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
  }
}

variable "kubeconfig" {
  type = string
}

variable "release" {
  type = string
}

provider "k8sreach" {
  config_path = var.kubeconfig
}

resource "k8sreach_wait" "checkout" {
  kind      = "HTTPRoute"
  namespace = "shop"
  name      = "checkout"
  recheck   = { release = var.release }
}

output "url" {
  value = k8sreach_wait.checkout.url
}
