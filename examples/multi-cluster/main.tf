provider "k8sreach" {
  config_path = var.kubeconfig
}

variable "contexts" {
  type    = set(string)
  default = ["eu", "us"]
}

resource "k8sreach_wait" "shop" {
  for_each = var.contexts

  config_context = each.key
  namespace      = var.namespace
  name           = "shop"
}

resource "dns_a_record_set" "shop" {
  zone      = "${var.domain}."
  name      = "shop"
  addresses = flatten([for wait in k8sreach_wait.shop : wait.dns.a])
  ttl       = 60
}

# The name must lead to each cluster, and each must answer under it.
resource "k8sreach_wait" "live" {
  for_each = var.contexts

  config_context = each.key
  namespace      = var.namespace
  name           = "shop"
  rule_host      = "${dns_a_record_set.shop.name}.${var.domain}"
  until          = "live"

  probe {
    shared_name = true
  }
}
