resource "google_dns_record_set" "shop" {
  managed_zone = var.managed_zone
  name         = "shop.example.com."
  type         = k8sreach_wait.shop.dns.type
  rrdatas      = k8sreach_wait.shop.dns.rdata
  ttl          = 60
}
