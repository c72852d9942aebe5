variable "dns_server" {
  type = string
}

variable "zone" {
  type    = string
  default = "example.com"
}

provider "dns" {
  update {
    server = var.dns_server
  }
}

module "shop" {
  source    = "./site"
  namespace = var.namespace
  name      = "shop"
  zone      = var.zone
  image     = var.image

  depends_on = [kubernetes_deployment_v1.shop, kubernetes_service_v1.shop]
}

output "site" {
  value = module.shop.url
}
