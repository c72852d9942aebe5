terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
    dns      = { source = "hashicorp/dns" }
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

variable "dns_server" {
  type = string
}

variable "domain" {
  type    = string
  default = "example.com"
}

provider "dns" {
  update {
    server = var.dns_server
  }
}
