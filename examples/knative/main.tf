# A Knative Service that may need a new GPU node, and then a long cold start.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
  }
}

variable "kubeconfig" {
  type    = string
  default = "~/.kube/config"
}

variable "namespace" {
  type    = string
  default = "default"
}

provider "k8sreach" {
  config_path = var.kubeconfig
}

resource "k8sreach_wait" "model" {
  kind      = "KnativeService"
  namespace = var.namespace
  name      = "model"
  timeout   = "30m"

  probe {
    timeout = "2m"
  }
}

output "url" {
  value = k8sreach_wait.model.url
}

# The gateway's address, for the record of the URL's host.
output "dns" {
  value = k8sreach_wait.model.dns
}
