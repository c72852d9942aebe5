terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
  }
}

variable "namespace" {
  type = string
}

variable "service" {
  type = string
}

resource "k8sreach_wait" "this" {
  namespace = var.namespace
  name      = var.service
}

output "scheme" {
  value = k8sreach_wait.this.scheme
}

output "port" {
  value = k8sreach_wait.this.port
}

output "ipv4_addresses" {
  value = k8sreach_wait.this.dns.a
}
