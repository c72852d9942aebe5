terraform {
  required_providers {
    k8sreach   = { source = "k8sreach/k8sreach" }
    kubernetes = { source = "hashicorp/kubernetes" }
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

provider "kubernetes" {
  config_path = var.kubeconfig
}

provider "k8sreach" {
  config_path = var.kubeconfig
}
