terraform {
  required_providers {
    dns = { source = "hashicorp/dns" }
  }
}

variable "zone" {
  type = string
}

variable "name" {
  type = string
}

variable "addresses" {
  type = list(string)
}

resource "dns_a_record_set" "this" {
  zone      = var.zone
  name      = var.name
  addresses = var.addresses
  ttl       = 60
}

output "fqdn" {
  value = trimsuffix(dns_a_record_set.this.id, ".")
}
