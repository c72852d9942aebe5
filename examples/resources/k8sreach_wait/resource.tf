resource "k8sreach_wait" "shop" {
  kind      = "Ingress"
  namespace = "shop"
  name      = "shop"
  rule_host = "shop.example.com"

  # Wait for the new pods of each release. The outputs stay known, so the record is not in that plan.
  recheck = { release = helm_release.shop.metadata.revision }

  probe {
    path   = "/healthz"
    status = [200]
  }

  # Long enough to meet every replica of the controller.
  retry {
    stable_for = "5s"
  }
}

resource "aws_route53_record" "shop" {
  zone_id = var.zone_id
  name    = "shop.example.com"
  type    = k8sreach_wait.shop.dns.type
  records = k8sreach_wait.shop.dns.values
  ttl     = 60
}
