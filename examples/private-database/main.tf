terraform {
  required_providers {
    k8sreach   = { source = "k8sreach/k8sreach" }
    helm       = { source = "hashicorp/helm", version = ">= 3" }
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "kubeconfig" { default = "~/.kube/config" }
variable "namespace" { default = "default" }
variable "password" { sensitive = true }

provider "k8sreach" {
  config_path = var.kubeconfig
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}

resource "helm_release" "postgres" {
  name          = "postgres"
  namespace     = var.namespace
  chart         = "${path.module}/chart"
  set_sensitive = [{ name = "password", value = var.password }]
  wait          = false # the tunnel waits
}

ephemeral "k8sreach_tunnel" "postgres" {
  namespace = var.namespace
  name      = "postgres"
  timeout   = "5m"
}

provider "postgresql" {
  host            = ephemeral.k8sreach_tunnel.postgres.host
  port            = ephemeral.k8sreach_tunnel.postgres.port
  username        = "postgres"
  password        = var.password
  sslmode         = "disable"
  connect_timeout = 330 # longer than the tunnel's timeout
}

resource "postgresql_database" "shop" {
  name = "shop"

  # Created after the release, and dropped before it.
  depends_on = [helm_release.postgres]
}
