# A port that SkyPilot has opened through ingress-nginx on kind, where the Ingress has no useful status.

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

variable "ingress" {
  type = string
}

resource "k8sreach_wait" "replica" {
  kind      = "Ingress"
  namespace = var.namespace
  name      = var.ingress
}

# On a workstation: http://localhost:30100/skypilot/...
output "url" {
  value = k8sreach_wait.replica.url
}

# What to give to pods, for which localhost is wrong.
output "url_for_pods" {
  value = k8sreach_wait.replica.cluster_url
}
