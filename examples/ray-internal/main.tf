# The head of a Ray cluster, which has a generated name and must never be public.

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

resource "k8sreach_wait" "head" {
  namespace    = var.namespace
  selector     = "ray.io/node-type=head"
  service_port = "dashboard"
  url_scheme   = "http"

  # Ray has no login by default. Fail before anything learns a public address.
  expect_exposure = "internal"

  probe {
    path   = "/api/version"
    status = [200]
  }
}

output "dashboard" {
  value = k8sreach_wait.head.url
}

output "client" {
  value = replace(k8sreach_wait.head.urls["client"], "tcp://", "ray://")
}
