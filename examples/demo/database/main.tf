# A database in a PostgreSQL that has no address outside the cluster. "make demo" applies it before the pod exists.

terraform {
  required_providers {
    k8sreach   = { source = "k8sreach/k8sreach" }
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "kubeconfig" {
  type = string
}

variable "password" {
  type      = string
  sensitive = true
}

provider "k8sreach" {
  config_path = var.kubeconfig
}

ephemeral "k8sreach_tunnel" "postgres" {
  namespace = "shop"
  name      = "postgres"
}

provider "postgresql" {
  host     = ephemeral.k8sreach_tunnel.postgres.host
  port     = ephemeral.k8sreach_tunnel.postgres.port
  username = "postgres"
  password = var.password
  sslmode  = "disable"
}

resource "postgresql_database" "orders" {
  name = "orders"
}
