resource "k8sreach_wait_object" "kafka" {
  api_version = "kafka.strimzi.io/v1"
  kind        = "Kafka"
  namespace   = "apps"
  name        = "events"
  read        = { bootstrap = "{.status.listeners[?(@.name=='external')].bootstrapServers}" }
}
