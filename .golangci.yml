version: "2"

run:
  build-tags: [acceptance]

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Data flows one way. Each rule lists what a package may import from this module; the rest of it is denied.
      rules:
        terraform-only-in-provider:
          list-mode: lax
          files: [$all, "!**/internal/provider/**", "!**/internal/acceptance/**"]
          deny: [{pkg: github.com/hashicorp/, desc: only internal/provider speaks Terraform}]
        client-only-in-cluster:
          list-mode: lax
          files: [$all, "!**/internal/cluster/**"]
          deny: [{pkg: k8s.io/client-go, desc: read objects through a kube.Reader}]
        small-binary:
          list-mode: lax
          files: [$all]
          deny:
            - {pkg: github.com/hashicorp/terraform-plugin-sdk, desc: use terraform-plugin-framework}
            - {pkg: k8s.io/client-go/kubernetes, desc: the full clientset doubles the binary}
        no-test-code-in-the-binary:
          list-mode: lax
          files: [$all, "!$test", "!**/internal/testcluster/**"]
          deny:
            - {pkg: github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster, desc: it is for tests}
            - {pkg: github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest, desc: it is for tests}
        leaves:
          list-mode: lax
          files: ["**/internal/message/*.go", "**/internal/textfile/*.go", "!$test"]
          deny: &module [{pkg: github.com/k8sreach/, desc: see the import directions in CONTRIBUTING.md}]
        kube-and-probe:
          list-mode: lax
          files: ["**/internal/kube/*.go", "**/internal/probe/*.go", "!$test"]
          deny: *module
          allow:
            - &endpoint github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint
            - &message github.com/k8sreach/terraform-provider-k8sreach/internal/message
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/*.go", "!$test"]
          deny: *module
          allow:
            - *endpoint
            - *message
            - &kube github.com/k8sreach/terraform-provider-k8sreach/internal/kube
            - github.com/k8sreach/terraform-provider-k8sreach/internal/textfile
        resolve:
          list-mode: lax
          files: ["**/internal/resolve/*.go", "!$test"]
          deny:
            - {pkg: github.com/k8sreach/, desc: see the import directions in CONTRIBUTING.md}
            - {pkg: time$, desc: rules read no clock}
            - {pkg: net$, desc: rules use no network}
            - {pkg: net/http, desc: rules use no network}
          allow: [*endpoint, *kube, *message]
        diagnose:
          list-mode: lax
          files: ["**/internal/diagnose/*.go", "!$test"]
          deny: *module
          allow:
            - *endpoint
            - *message
            - *kube
            - &resolve github.com/k8sreach/terraform-provider-k8sreach/internal/resolve
        wait:
          list-mode: lax
          files: ["**/internal/wait/*.go", "!$test"]
          deny: *module
          allow:
            - *endpoint
            - *message
            - *kube
            - *resolve
            - github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose
            - github.com/k8sreach/terraform-provider-k8sreach/internal/probe
        provider:
          list-mode: lax
          files: ["**/internal/provider/*.go", "!$test"]
          deny:
            - {pkg: github.com/k8sreach/terraform-provider-k8sreach/internal/resolve, desc: the provider only translates}
            - {pkg: github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose, desc: the provider only translates}
            - {pkg: github.com/k8sreach/terraform-provider-k8sreach/internal/kube, desc: the provider only translates}
  exclusions:
    presets: [common-false-positives, std-error-handling]
    rules:
      # Test code runs programs and reads files by design, and needs no secure randomness.
      - path: (_test\.go|internal/testcluster/)
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/k8sreach/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
