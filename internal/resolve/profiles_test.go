package resolve

import (
	"cmp"
	"maps"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// installed is a controller, with the status that its source shows it to write.
type installed struct{ controller, prefix, status string }

const elbName = "k8s-shop-web-0123456789-1234567890.eu-west-1.elb.amazonaws.com"

var (
	byNginx     = installed{"k8s.io/ingress-nginx", "nginx.ingress.kubernetes.io/", ip}
	byTraefik   = installed{"traefik.io/ingress-controller", "traefik.ingress.kubernetes.io/", ip}
	byF5        = installed{"nginx.org/ingress-controller", "nginx.org/", ip}
	byHAProxy   = installed{"haproxy.org/ingress-controller/haproxy", "haproxy.org/", ip}
	byHAIngress = installed{"haproxy-ingress.github.io/controller", "haproxy-ingress.github.io/", ip}
	byKong      = installed{"ingress-controllers.konghq.com/kong", "konghq.com/", ip}
	byContour   = installed{"projectcontour.io/edge/contour", "ingress.kubernetes.io/", ip}
	byCilium    = installed{"cilium.io/ingress-controller", "ingress.cilium.io/", ip}
	byOpenShift = installed{"openshift.io/ingress-to-route", "route.openshift.io/", "{hostname: router-default.apps.test}"}
	byAutoMode  = installed{"eks.amazonaws.com/alb", "alb.ingress.kubernetes.io/", "{hostname: " + elbName + "}"}
	byAlibaba   = installed{"ingress.k8s.alibabacloud/alb", "alb.ingress.kubernetes.io/", "{hostname: alb-1.cn-beijing.alb.aliyuncs.com}"}
	byAppGW     = installed{"azure/application-gateway", "appgw.ingress.kubernetes.io/", ip}
	byRouting   = installed{"webapprouting.kubernetes.azure.com/nginx", "nginx.ingress.kubernetes.io/", ip}
	byTailscale = installed{"tailscale.com/ts-ingress", "tailscale.com/",
		"{hostname: web.tail1.ts.net, ports: [{port: 443, protocol: TCP}]}"}
	byTunnel = installed{
		"strrl.dev/cloudflare-tunnel-ingress-controller", "", "{hostname: 6ff4.cfargotunnel.com, ports: [{port: 443, protocol: TCP}]}",
	}
	byOther = installed{"example.com/other", "", ip}
)

// byALB lists the ports of the whole group, without a protocol.
func byALB(ports ...string) installed {
	status := "{hostname: " + elbName + ", ports: [{port: " + strings.Join(ports, "}, {port: ") + "}]}"
	return installed{"ingress.k8s.aws/alb", "alb.ingress.kubernetes.io/", status}
}

func (c installed) writing(status string) installed {
	c.status = status
	return c
}

// serving returns the class and an Ingress of it. In the annotations, "@" stands for the controller's prefix.
func (c installed) serving(annotations, spec string) []string {
	return given(class(c.controller), ingress(strings.ReplaceAll(annotations, "@", c.prefix), "ingressClassName: main, "+spec, c.status))
}

// urlOf returns the URL, or else the problem.
func urlOf(r row) string {
	got := r.resolve("Ingress")
	if cmp.Or(got.NoAddress, got.NotReady) != nil {
		return summary(got)
	}
	return got.Groups[0].URL.At(got.Groups[0].Addresses[0]).String()
}

const shopTLS = "tls: [{hosts: [shop.test], secretName: shop}], "

func TestProfilesDecideSchemeAndPort(t *testing.T) {
	const http, https = "http://shop.test", "https://shop.test"
	const wildcardTLS = `tls: [{hosts: ["*.test"], secretName: all}], `
	for _, c := range []struct {
		by                     installed
		annotations, tls, want string
	}{
		{byNginx, `@ssl-passthrough: "true", @force-ssl-redirect: "true"`, "", https},
		{byNginx, `@ssl-passthrough: "true"`, "", https},
		{byNginx, `@force-ssl-redirect: "True"`, "", https},
		{byNginx, `@force-ssl-redirect: "false", @ssl-redirect: "true"`, "", http},
		{byNginx, `@force-ssl-redirect: "true", @permanent-redirect: "https://new.test"`, "", http},
		{byRouting, `@force-ssl-redirect: "true"`, "", https},
		{byRouting, `kubernetes.azure.com/tls-cert-keyvault-uri: u, kubernetes.azure.com/tls-cert-keyvault-managed: "true"`, "", https},
		{byTraefik, "@router.tls.certresolver: acme", "", https},
		{byTraefik, "@router.tls.options: modern", "", https},
		{byTraefik, `@router.tls: "false", @router.tls.certresolver: acme`, "", http},
		{byTraefik, `@router.entrypoints: "web, websecure"`, "", http},
		{byF5, `@listen-ports: "8080,9090"`, "", http + ":8080"},
		{byF5, `@listen-ports: "8080,80"`, "", http},
		{byF5, `@listen-ports: "8080,x"`, "", http},
		{byF5, `@listen-ports-ssl: "8443"`, shopTLS, https + ":8443"},
		{byHAProxy, `@ssl-redirect: "true"`, "", https},
		{byHAProxy, `ingress.kubernetes.io/ssl-passthrough: "true"`, "", https},
		{byHAIngress, `@ssl-passthrough: "true"`, "", https},
		{byHAIngress, `@ssl-passthrough: "true", @ssl-passthrough-http-port: "80"`, "", http},
		{byHAIngress, `@ssl-redirect: "true"`, "", http},
		{byHAIngress, "", shopTLS, https},
		{byHAIngress, "", "tls: [{secretName: shop}], ", http},
		{byHAIngress, "", wildcardTLS, http},
		{byHAIngress, `@ssl-always-add-https: "true"`, "tls: [{secretName: shop}], ", https},
		{byHAIngress, `@tcp-service-port: "x"`, "", http},
		{byKong, "@protocols: https", "", https},
		{byKong, `@protocols: "http,https"`, "", http},
		{byContour, `@force-ssl-redirect: "true"`, "", https},
		{byContour, `kubernetes.io/ingress.allow-http: "false"`, "", https},
		{byCilium, "@tls-passthrough: enabled", "", https},
		{byCilium, "@tls-passthrough: disabled", "", http},
		{byOpenShift, "@termination: edge", "", https},
		{byOpenShift, "", "tls: [{}], ", https},
		{byOpenShift, "", shopTLS, https},
		{byOpenShift, "", "tls: [{secretName: shop}], ", http},
		{byOpenShift, "", wildcardTLS, http},
		{byALB("80"), "", shopTLS, http},
		{byALB("443"), "", "", https},
		{byALB("80", "443"), `@ssl-redirect: "443"`, "", https},
		{byALB("80", "443"), `@listen-ports: '[{"HTTP":80}]'`, "", http},
		{byAutoMode, "", shopTLS, http},
		{byAutoMode, "@certificate-arn: arn", "", https},
		{byAlibaba, "", shopTLS, https},
		{byAlibaba, `@ssl-redirect: "true"`, "tls: [{hosts: [other.test]}], ", https},
		{byAlibaba, `@ssl-redirect: "true"`, "", http},
		{byAlibaba, `@listen-ports: '[{"HTTP":8080}]'`, shopTLS, http + ":8080"},
		{byAppGW, `@override-frontend-port: "8080"`, "", http + ":8080"},
		{byAppGW, `@override-frontend-port: "8443"`, shopTLS, https + ":8443"},
		{byAppGW, `@override-frontend-port: "65000"`, "", http},
		{byAppGW, "@appgw-ssl-certificate: shop", "", https},
		{byAppGW, `@appgw-ssl-certificate: shop, @ssl-redirect: "true"`, "", https},
		{byAppGW, "", "tls: [{secretName: shop}], ", https},
		{byAppGW, "", wildcardTLS, http},
		{byTunnel, "", "", https},

		// The status decides between 80 and 443.
		{byOther.writing("{ip: 203.0.113.7, ports: [{port: 443, protocol: TCP}]}"), "", "", https},
		{byOther.writing("{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}]}"), "", shopTLS, http},
		{byOther.writing("{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}, {port: 8443, protocol: TCP}]}"), "", shopTLS, https},
		{byOther.writing("{ip: 203.0.113.7, ports: [{port: 22, protocol: TCP}, {port: 443, protocol: TCP}]}"), "", "", https},
		{byOther.writing("{hostname: 6ff4.cfargotunnel.com}"), "", "", https},
		{byTraefik.writing("{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}, {port: 443, protocol: TCP}]}"), "", "", http},
		{byTraefik.writing("{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}, {port: 443, protocol: UDP}]}"), "", shopTLS, http},
		// Just after a certificate is added, it still lists the old listener.
		{byALB("80"), "@certificate-arn: arn", "", https},
		{byALB("80"), `@listen-ports: '[{"HTTP":80},{"HTTPS":443}]'`, "", https},

		// Another controller's annotations are ignored.
		{byNginx, `traefik.ingress.kubernetes.io/router.tls: "true"`, "", http},
		{byNginx, "traefik.ingress.kubernetes.io/router.entrypoints: web", shopTLS, https},
		{byNginx, `networking.gke.io/managed-certificates: shop, kubernetes.io/ingress.allow-http: "false"`, "", http},
		{byTraefik, `nginx.ingress.kubernetes.io/force-ssl-redirect: "true"`, "", http},
		{byF5, `nginx.ingress.kubernetes.io/ssl-passthrough: "true"`, "", http},
		{byOther, "alb.ingress.kubernetes.io/scheme: internal", shopTLS, https},
	} {
		if got := urlOf(row{objects: c.by.serving(c.annotations, c.tls+shopRule)}); got != c.want {
			t.Errorf("%s with %s %s and the status %s:\n got %s\nwant %s", c.by.controller, c.annotations, c.tls, c.by.status, got, c.want)
		}
	}
}

func TestProfilesWithoutAClass(t *testing.T) {
	const named = "kubernetes.io/ingress.class: "
	const traefikTLS, nginxOption = `traefik.ingress.kubernetes.io/router.tls: "true"`, "nginx.ingress.kubernetes.io/proxy-body-size: 1m"
	defaultClass := object("networking.k8s.io/v1", "IngressClass",
		`/main, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}`, "spec: {controller: k8s.io/ingress-nginx}")
	for want, clusters := range map[string][][]string{
		"https://shop.test": {
			given(ingress(traefikTLS+", "+nginxOption, shopRule, ip)),
			given(ingress(`traefik.ingress.kubernetes.io/router.priority: "1", networking.gke.io/managed-certificates: a`, shopRule, ip)),
			given(ingress(named+"azure/application-gateway, appgw.ingress.kubernetes.io/appgw-ssl-certificate: a", shopRule, ip)),
			given(ingress(named+`gce, kubernetes.io/ingress.allow-http: "False"`, shopRule, ip)),
			given(ingress(named+"alb", shopTLS+shopRule, byAlibaba.status)),
			given(ingress("alb.ingress.kubernetes.io/target-type: ip", shopTLS+shopRule, ip)),
			given(defaultClass, ingress("networking.gke.io/managed-certificates: a", shopRule, ip)),
		},
		"http://shop.test": {
			given(ingress(named+"nginx, "+traefikTLS, shopRule, ip)),
			given(ingress(named+"alb", shopTLS+shopRule, byALB("80").status)),
			given(defaultClass, ingress(traefikTLS, shopRule, ip)),
		},
	} {
		for _, objects := range clusters {
			if got := urlOf(row{objects: objects}); got != want {
				t.Errorf("%s:\n got %s\nwant %s", objects, got, want)
			}
		}
	}
}

func TestWhenTheAnswersMayDecide(t *testing.T) {
	for _, c := range []struct {
		objects []string
		want    bool
	}{
		{byNginx.serving("", shopRule), false},
		{byOther.serving(`nginx.ingress.kubernetes.io/use-regex: "true"`, shopRule), true},
		{given(ingress("kubernetes.io/ingress.class: nginx", shopRule, ip)), true},
		{given(ingress("kubernetes.io/ingress.class: gce", shopRule, ip)), false},
		{byTraefik.serving(`@router.entrypoints: "web,internal"`, shopRule), false},
		{byTraefik.serving("@router.entrypoints: internal", shopRule), true},
		{byALB("80").serving("", shopRule), false},
		{byALB("80", "443").serving("", shopRule), true},
	} {
		if got := (row{objects: c.objects}).resolve("Ingress").Route.Frontend.Unprofiled; got != c.want {
			t.Errorf("%s: got %v", c.objects, got)
		}
	}
}

func TestTailscaleHosts(t *testing.T) {
	const want, backend = "https://web.tail1.ts.net", "defaultBackend: {service: {name: app, port: {number: 80}}}"
	hosted := func(host string) string {
		return "tls: [{hosts: [" + host + "]}], rules: [" + ingressRule(host, "/", "number: 80") + "]"
	}
	withoutCertificate := byTailscale.writing("{hostname: web.tail1.ts.net, ports: [{port: 80, protocol: TCP}]}")
	for name, objects := range map[string][]string{
		"a default backend":      byTailscale.serving("", backend),
		"a short name":           byTailscale.serving("", hosted("web")),
		"the whole name":         byTailscale.serving("", hosted("web.tail1.ts.net")),
		"another tailnet's name": byTailscale.serving("", hosted("web.tail2.ts.net")),
		"an ignored rule first":  byTailscale.serving("", backend+", rules: ["+ingressRule("shop.test", "/shop", "number: 80")+"]"),
		"no certificate yet":     withoutCertificate.serving(`@proxy-group: ha, @http-redirect: "true"`, backend),
	} {
		if got := urlOf(row{objects: objects}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestProfilesReadPaths(t *testing.T) {
	const specific = "ImplementationSpecific"
	for _, c := range []struct {
		by                                installed
		annotations, pathType, path, want string
	}{
		{byALB("80"), `@use-regex-path-match: "true"`, specific, "/^/api/(.+)$", "/api/"},
		{byALB("80"), `@use-regex-path-match: "true"`, specific, "//api", "/api"},
		{byALB("80"), `@use-regex-path-match: "true"`, "Prefix", "/a+b", "/a+b"},
		{byALB("80"), "", specific, "/api/*", "/api/"},
		{byKong, "", specific, "/~/api/v[12]", "/api/v"},
		{byKong, "", specific, "/~/api", "/api"},
		{byKong, "@regex-prefix: /re", specific, "/re/api/.*", "/api/"},
		{byOther, "", specific, "/~/api/.*", "/api/"},
		{
			byOther, `traefik.ingress.kubernetes.io/router.priority: "1", nginx.ingress.kubernetes.io/use-regex: "true"`, "Prefix",
			"/a/.*", "/a/",
		},
		{byNginx, "", specific, "/~/api", "/~/api"},
		{byNginx, `@use-regex: "true"`, "Prefix", "/api/.*", "/api/"},
		{byRouting, "@rewrite-target: /$1", "Prefix", "/api/(.*)", "/api/"},
		{byF5, "@path-regex: case_insensitive", "Prefix", "/api/.+", "/api/"},
		{byF5, "@path-regex: exact", "Prefix", "/a+b", "/a+b"},
		{byTraefik, `nginx.ingress.kubernetes.io/use-regex: "true"`, "Prefix", "/a+b", "/a+b"},
	} {
		rule := strings.Replace(ingressRule("shop.test", c.path, "number: 80"), specific, c.pathType, 1)
		if got := urlOf(row{objects: c.by.serving(c.annotations, "rules: ["+rule+"]")}); got != "http://shop.test"+c.want {
			t.Errorf("%s with %s: %s %s gives %s, want the path %s", c.by.controller, c.annotations, c.pathType, c.path, got, c.want)
		}
	}
}

func TestALBActions(t *testing.T) {
	const toHTTPS = `{"Type":"redirect","RedirectConfig":{"Protocol":"HTTPS","Port":"443","StatusCode":"HTTP_301"}}`
	const weighted = `{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"idle","servicePort":80,"weight":0}]}}`
	action := func(name, path string) string {
		return strings.Replace(ingressRule("", path, "name: use-annotation"), "name: app", "name: "+name, 1)
	}
	app := ingressRule("", "/dev/*", "number: 80")
	for _, c := range []struct{ first, next, want string }{
		{toHTTPS, app, "/dev/"},
		{toHTTPS, action("split", "/dev/*"), "/dev/"},
		{`{"type":"redirect","redirectConfig":{"protocol":"HTTPS","host":"#{host}","path":"/#{path}"}}`, app, "/dev/"},
		{`{"type":"fixed-response","fixedResponseConfig":{"statusCode":"503"}}`, app, "/dev/"},
		{`{"type":"fixed-response","fixedResponseConfig":{"statusCode":"200"}}`, app, ""},
		{`{"type":"redirect","redirectConfig":{"protocol":"HTTPS","path":"/dev/"}}`, app, ""},
		{weighted, app, ""},
		{"not JSON", app, ""},
	} {
		annotations := `@listen-ports: '[{"HTTP":80},{"HTTPS":443}]', @actions.first: '` + c.first +
			"', @actions.split: '" + weighted + "'"
		objects := append(byALB("80", "443").serving(annotations, "rules: ["+action("first", "/*")+", "+c.next+"]"),
			service("app", "ports: [{port: 80}]"), slice("app", ""))
		if got := urlOf(row{objects: objects, query: query{MinBackends: 1}}); got != "https://"+elbName+c.want {
			t.Errorf("%s: got %s, want the path %q", c.first, got, c.want)
		}
	}
}

func TestALBConditions(t *testing.T) {
	const header = `{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"Version","values":["t*","one"]}}`
	const pair = `{"field":"query-string","queryStringConfig":{"values":[{"key":"v","value":"1"}]}}`
	match := func(by installed, conditions string) (headers, pairs map[string]string, inexact bool) {
		got := row{objects: by.serving("alb.ingress.kubernetes.io/conditions.app: '["+conditions+"]'", shopRule)}.resolve("Ingress")
		return got.Rules[0].Match.Headers, got.Rules[0].Match.Query, got.Rules[0].Match.Inexact
	}
	headers, pairs, inexact := match(byALB("80"), header+","+pair)
	if !maps.Equal(headers, map[string]string{"Version": "one"}) || !maps.Equal(pairs, map[string]string{"v": "1"}) || inexact {
		t.Errorf("exact conditions give %v, %v, %v", headers, pairs, inexact)
	}
	for condition, want := range map[string]bool{
		`{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"Version","values":["t*"]}}`:  true,
		`{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"no name","values":["one"]}}`: true,
		`{"field":"http-request-method","httpRequestMethodConfig":{"values":["POST"]}}`:            true,
		`{"field":"http-request-method","httpRequestMethodConfig":{"values":["POST","GET"]}}`:      false,
	} {
		if headers, _, got := match(byALB("80"), condition); got != want || len(headers) > 0 {
			t.Errorf("%s gives %v, inexact %v", condition, headers, got)
		}
	}
	if headers, _, _ := match(byOther, header); len(headers) > 0 {
		t.Errorf("another controller is sent %v", headers)
	}
}

func TestIngressBackendsThatNeedNotMatch(t *testing.T) {
	app := given(service("app", "ports: [{name: http, port: 80, targetPort: 8080}]"), slice("app", "http"))
	const found = "load_balancer http://shop.test at 203.0.113.7"
	counted := query{MinBackends: 1}
	check(t, "Ingress", map[string]row{
		"the targetPort": {
			objects: append(byNginx.serving("", "rules: ["+ingressRule("shop.test", "/", "number: 8080")+"]"), app...), query: counted,
			want: found,
		},
		"nginx redirects":   {objects: byNginx.serving(`@permanent-redirect: "https://new.test"`, shopRule), query: counted, want: found},
		"HAProxy redirects": {objects: byHAIngress.serving(`@redirect-to: "https://new.test"`, shopRule), query: counted, want: found},
		"a leftover redirect": {
			objects: byTraefik.serving(`nginx.ingress.kubernetes.io/permanent-redirect: "https://new.test"`, shopRule), query: counted,
			want: "pending: the backend Service shop/app does not exist",
		},
		"no paths": {
			objects: byF5.serving("@mergeable-ingress-type: master", shopTLS+"rules: [{host: shop.test}]"), query: counted,
			want: "load_balancer https://shop.test at 203.0.113.7",
		},
		"no paths under a wildcard": {objects: byNginx.serving("", `rules: [{host: "*.test"}]`), want: "load_balancer http://203.0.113.7"},
	})
}

func TestTLSOnEveryPortOfABalancer(t *testing.T) {
	hetzner := func(ports string) []string {
		return given(service("web, annotations: {load-balancer.hetzner.cloud/protocol: https}",
			"type: LoadBalancer, ports: ["+ports+"]", ip))
	}
	const want = "load_balancer https://203.0.113.7"
	check(t, "Service", map[string]row{
		"443 named http": {objects: hetzner("{name: http, port: 443}"), want: want},
		"80 comes first": {objects: hetzner("{name: http, port: 80}, {name: http-tls, port: 443}"), want: want},
		"80 alone":       {objects: hetzner("{name: http, port: 80}"), want: want + ":80"},
		"inside": {
			objects: hetzner("{name: http, port: 443}"), query: query{From: endpoint.FromCluster},
			want: "cluster http://web.shop.svc.cluster.local:443 at 10.96.0.10",
		},
	})
}
