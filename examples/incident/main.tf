variable "release" {
  type = string
}

variable "incident" {
  description = "Take one look instead of waiting, and go on if the endpoint is down."
  type        = bool
  default     = false
}

variable "maintenance_page" {
  description = "Where the record points until the endpoint has passed once."
  type        = list(string)
}

resource "k8sreach_wait" "shop" {
  namespace  = var.namespace
  name       = "shop"
  recheck    = { release = var.release }
  timeout    = var.incident ? "0s" : null
  on_failure = var.incident ? "warn" : "error"
}

resource "dns_a_record_set" "shop" {
  zone = "${var.zone}."
  name = "shop"
  ttl  = 60

  # With "warn", dns is null until a wait has passed.
  addresses = k8sreach_wait.shop.dns == null ? var.maintenance_page : k8sreach_wait.shop.dns.a
}
