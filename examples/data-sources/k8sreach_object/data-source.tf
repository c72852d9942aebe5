data "k8sreach_object" "postgres" {
  api_version = "postgresql.cnpg.io/v1"
  kind        = "Cluster"
  namespace   = "apps"
  name        = "orders"
  read        = { service = "{.status.writeService}" }
}

output "database_service" {
  value = data.k8sreach_object.postgres.values.service
}
