# The configuration that wrote saved.tfstate. Neither file may ever change.

terraform {
  required_providers {
    k8sreach = { source = "registry.terraform.io/k8sreach/k8sreach" }
  }
}

resource "k8sreach_wait" "service" {
  namespace        = "saved"
  name             = "web"
  rule_host        = "www.saved.test"
  expect_exposure  = "public"
  recheck          = { release = 1 }
  wait_for_rollout = false

  probe {
    port = "http"
    path = "/healthz"
  }
}

resource "k8sreach_wait" "ingress" {
  kind      = "Ingress"
  namespace = "saved"
  selector  = "app=shop"
  rule_host = "shop.saved.test"
  until     = "address"
}

resource "k8sreach_wait_gone" "balancers" {
  namespace = "saved"
  class     = "none"
  timeout   = "5m"
}
