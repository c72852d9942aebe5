data "k8sreach_endpoint" "database" {
  namespace       = "shop"
  name            = "postgres"
  url_scheme      = "postgres"
  expect_exposure = "internal"
  timeout         = "2m"
}

output "database" {
  value = data.k8sreach_endpoint.database.host_port
}

# A health check that warns at every plan and never blocks one.
check "shop_is_live" {
  data "k8sreach_endpoint" "shop" {
    kind       = "Ingress"
    namespace  = "shop"
    name       = "shop"
    until      = "live"
    timeout    = "0s"
    on_failure = "warn"
  }

  assert {
    condition     = data.k8sreach_endpoint.shop.ready
    error_message = coalesce(data.k8sreach_endpoint.shop.reason, "The shop is live.")
  }
}
