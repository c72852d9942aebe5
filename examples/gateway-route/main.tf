# An HTTPRoute, once its Gateway has accepted this version of it and really routes it.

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

resource "k8sreach_wait" "api" {
  kind      = "HTTPRoute"
  namespace = var.namespace
  name      = "shop"
  rule_path = "/api"
}

output "url" {
  value = k8sreach_wait.api.url
}

output "records" {
  value = { for name in k8sreach_wait.api.dns.names : name => k8sreach_wait.api.dns.values }
}
