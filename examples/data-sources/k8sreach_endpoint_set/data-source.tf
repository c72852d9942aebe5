data "k8sreach_endpoint_set" "brokers" {
  namespace    = "kafka"
  selector     = "app.kubernetes.io/component=broker"
  service_port = "external"
  min_count    = 3
}

output "bootstrap_servers" {
  value = join(",", [for broker in data.k8sreach_endpoint_set.brokers.endpoints : broker.host_port])
}
