resource "dns_a_record_set" "app" {
  for_each = {
    web  = k8sreach_wait.web.dns.a
    api  = k8sreach_wait.api.dns.a
    shop = k8sreach_wait.shop.dns.a
  }

  zone      = var.zone
  name      = each.key
  addresses = each.value
  ttl       = 60
}
