resource "aws_route53_record" "shop" {
  zone_id = var.zone_id
  name    = "shop.example.com"
  type    = "A"

  alias {
    name                   = k8sreach_wait.shop.address
    zone_id                = k8sreach_wait.shop.aws_load_balancer.zone_id
    evaluate_target_health = true
  }
}
