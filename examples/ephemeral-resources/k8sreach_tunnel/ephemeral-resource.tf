ephemeral "k8sreach_tunnel" "db" {
  namespace    = "shop"
  name         = "postgres"
  service_port = 5432
}

provider "postgresql" {
  host     = ephemeral.k8sreach_tunnel.db.host
  port     = ephemeral.k8sreach_tunnel.db.port
  password = var.postgres_password
  sslmode  = "disable"
}
