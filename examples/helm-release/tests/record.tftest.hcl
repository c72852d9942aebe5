mock_provider "helm" {}
mock_provider "dns" {}

mock_provider "k8sreach" {
  mock_resource "k8sreach_wait" {
    defaults = {
      ready = true
      url   = "http://203.0.113.7"
      dns = {
        type   = "A"
        values = ["203.0.113.7"]
        rdata  = ["203.0.113.7"]
        a      = ["203.0.113.7"]
        aaaa   = []
        cname  = null
        names  = []
      }
    }
  }
}

variables {
  dns_server = "127.0.0.1"
}

run "the_record_follows_the_balancer" {
  assert {
    condition     = dns_a_record_set.shop.addresses == toset(["203.0.113.7"])
    error_message = "The record does not lead to the balancer."
  }
}
