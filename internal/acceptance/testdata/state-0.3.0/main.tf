# The configuration that wrote saved.tfstate. Neither file may ever change.

terraform {
  required_providers {
    k8sreach = { source = "registry.terraform.io/k8sreach/k8sreach" }
  }
}

resource "k8sreach_wait" "service" {
  namespace      = "saved"
  name           = "web"
  config_context = "test"
  expect_image   = "app"
  expect_labels  = { app = "web" }

  probe {
    body_regex = "saved"
  }
}

resource "k8sreach_wait_object" "service" {
  api_version = "v1"
  kind        = "Service"
  namespace   = "saved"
  name        = "web"
  read        = { hostname = "{.status.loadBalancer.ingress[0].hostname}" }
}

resource "k8sreach_wait_url" "site" {
  url     = "http://www.saved.test/healthz"
  address = "198.18.250.1"
}

resource "k8sreach_wait_gone" "claims" {
  api_version = "v1"
  kind        = "PersistentVolumeClaim"
  namespace   = "saved"
}
