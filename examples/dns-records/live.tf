resource "k8sreach_wait" "shop_live" {
  kind      = "Ingress"
  name      = "shop"
  rule_host = "shop.example.com"
  until     = "live"
  timeout   = "30m"

  # Follows the record, and waits again when its target changes.
  triggers = { target = aws_route53_record.shop.alias[0].name }
}
