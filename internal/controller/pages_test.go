package controller

import (
	"net/http"
	"testing"
)

func TestNoRoutePages(t *testing.T) {
	signed := func(server string) string {
		return "<html>\r\n<body>\r\n<center><h1>404 Not Found</h1></center>\r\n<hr><center>" + server + "</center>\r\n</body>\r\n</html>"
	}
	for name, c := range map[string]struct {
		page Page
		want bool
	}{
		"ingress-nginx":       {Page{Body: signed("nginx")}, true},
		"Application Gateway": {Page{Body: signed("Microsoft-Azure-Application-Gateway/v2")}, true},
		"HAProxy Ingress":     {Page{Body: "<html><body><h1>404 Not Found</h1>\nThe requested URL was not found.\n</body></html>"}, true},
		"GKE starting":        {Page{Body: "<!DOCTYPE html>\n<html lang=en>\n<title>Error 404 (Not Found)!!1</title>"}, true},
		"GKE default backend": {Page{Body: "response 404 (backend NotFound), service rules for the path non-existent"}, true},
		"GKE Gateway":         {Page{Body: "fault filter abort"}, true},
		"Envoy Gateway":       {Page{}, true},
		"Istio":               {Page{Header: http.Header{"Server": {"istio-envoy"}}}, true},
		"ALB":                 {Page{Header: http.Header{"Server": {"awselb/2.0"}}}, true},

		"an application behind Istio": {
			Page{Header: http.Header{"Server": {"istio-envoy"}, "X-Envoy-Upstream-Service-Time": {"2"}}}, false,
		},
		"an application that is nginx": {Page{Body: signed("nginx/1.29.0")}, false},
		"an application's own page":    {Page{Body: "<title>Error 404 (Not Found)</title>"}, false},
	} {
		if got := c.page.IsNoRoute(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOpenShiftsPageNamesNoBackend(t *testing.T) {
	if got := (Page{Body: "<h1>Application is not available</h1>"}).NoBackendPhrase(); got != "Application is not available" {
		t.Errorf("got %q", got)
	}
}
