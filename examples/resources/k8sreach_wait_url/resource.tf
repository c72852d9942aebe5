resource "k8sreach_wait_url" "shop" {
  url         = "https://shop.example.com"
  resolves_to = [aws_cloudfront_distribution.shop.domain_name]
  timeout     = "20m"

  depends_on = [aws_route53_record.shop]
}
