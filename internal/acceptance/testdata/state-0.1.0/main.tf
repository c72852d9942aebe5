# The configuration that wrote saved.tfstate. Neither file may ever change.

terraform {
  required_providers {
    k8sreach = { source = "registry.terraform.io/k8sreach/k8sreach" }
  }
}

resource "k8sreach_wait" "service" {
  namespace       = "saved"
  name            = "web"
  expect_exposure = "public"
  timeout         = "5m"
  triggers        = { release = 1 }

  retry {
    successes = 2
  }

  probe {
    path    = "/healthz"
    status  = [200, "3xx"]
    headers = { Accept = "text/plain" }
  }
}

resource "k8sreach_wait" "ingress" {
  kind      = "Ingress"
  namespace = "saved"
  selector  = "app=shop"
  rule_host = "shop.saved.test"
  until     = "address"
}
