resource "k8sreach_wait" "shop" {
  kind            = "Ingress"
  name            = "shop"
  rule_host       = "shop.example.com"
  expect_exposure = "public"
}
