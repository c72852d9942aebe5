package controller

import "testing"

func TestNoProfileShadowsAnother(t *testing.T) {
	for _, p := range Profiles {
		for _, name := range p.Controllers {
			if got := Named(name); got != p {
				t.Errorf("%s leads to %s, want %s", name, got.Name, p.Name)
			}
		}
	}
}

func TestGuess(t *testing.T) {
	for _, c := range []struct {
		class, annotation string
		want              *Profile
	}{
		{"nginx", "", ingressNginx},
		{"nginx", "nginx.org/listen-ports", f5Nginx},
		{"nginx", "traefik.ingress.kubernetes.io/router.tls", ingressNginx},
		{"haproxy", "haproxy-ingress.github.io/ssl-passthrough", haproxyIngress},
		{"edge", "appgw.ingress.kubernetes.io/use-private-ip", azureApplicationGateway},
		{"gke-l7-global-external-managed", "networking.gke.io/certmap", gkeGateway},
		{"edge", "alb.ingress.kubernetes.io/healthcheck-path", Unknown},
		{"edge", "ingress.kubernetes.io/ssl-redirect", Unknown},
		{"", "", Unknown},
	} {
		if got := Guess(c.class, map[string]string{c.annotation: "x"}); got != c.want {
			t.Errorf("class %q with %q: got %q, want %q", c.class, c.annotation, got.Name, c.want.Name)
		}
	}
}
