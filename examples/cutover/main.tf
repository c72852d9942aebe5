variable "classes" {
  description = "The ingress classes that serve the shop."
  type        = set(string)
}

variable "active" {
  description = "The class that the record points at."
  type        = string
}

variable "timeout" {
  type    = string
  default = "10m"
}

# Each class gets an Ingress of its own, with the same host and the same backend.
resource "kubernetes_ingress_v1" "shop" {
  for_each = var.classes

  metadata {
    namespace = var.namespace
    name      = "shop-${each.key}"
  }

  spec {
    ingress_class_name = each.key
    rule {
      host = "shop.${var.zone}"
      http {
        path {
          path      = "/"
          path_type = "Prefix"
          backend {
            service {
              name = "shop"
              port {
                name = "http"
              }
            }
          }
        }
      }
    }
  }
}

# Each Ingress is probed at its own address, wherever the record points.
resource "k8sreach_wait" "shop" {
  for_each = var.classes

  kind      = "Ingress"
  namespace = var.namespace
  name      = kubernetes_ingress_v1.shop[each.key].metadata[0].name
  timeout   = var.timeout

  probe {
    all_rules = true
  }
}

resource "dns_a_record_set" "shop" {
  zone      = "${var.zone}."
  name      = "shop"
  addresses = k8sreach_wait.shop[var.active].dns.a
  ttl       = 60
}

# The apply ends when the name leads to the active Ingress.
resource "k8sreach_wait" "live" {
  kind      = "Ingress"
  namespace = var.namespace
  name      = "shop-${var.active}"
  until     = "live"
  timeout   = var.timeout
  triggers  = { addresses = join(",", dns_a_record_set.shop.addresses) }
}
