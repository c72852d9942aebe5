resource "k8sreach_wait_object" "postgres" {
  api_version = "postgresql.cnpg.io/v1"
  kind        = "Cluster"
  namespace   = "apps"
  name        = "orders"
  read        = { service = "{.status.writeService}" }
}
