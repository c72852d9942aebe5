data "k8sreach_url" "login" {
  url     = "https://login.example.com/.well-known/openid-configuration"
  timeout = "2m"
}

output "login_addresses" {
  value = data.k8sreach_url.login.addresses
}
