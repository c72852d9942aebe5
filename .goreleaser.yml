version: 2
project_name: terraform-provider-k8sreach

builds:
  - &build
    id: linux
    goos: [linux]
    goarch: [amd64, arm64]
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - &others
    <<: *build
    id: others
    goos: [darwin, windows]
    skip: "{{ .IsSnapshot }}"
  # The command line is the same program under its own two names.
  - {<<: *build, id: k8sreach-linux, binary: k8sreach}
  - {<<: *others, id: k8sreach-others, binary: k8sreach}
  - {<<: *build, id: kubectl-reach-linux, binary: kubectl-reach}
  - {<<: *others, id: kubectl-reach-others, binary: kubectl-reach}

archives:
  - id: provider
    ids: [linux, others]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
  - id: cli
    ids: [k8sreach-linux, k8sreach-others, kubectl-reach-linux, kubectl-reach-others]
    formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    name_template: "k8sreach_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

# The registry reads this list, so it has only the provider's files.
checksum:
  ids: [provider]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# The registry wants a binary, detached signature of the checksums. The command line's archives each get their own.
signs:
  - &sign
    id: provider
    artifacts: checksum
    stdin: "{{ .Env.GPG_PASSPHRASE }}"
    args: [--batch, --pinentry-mode=loopback, --passphrase-fd=0, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]
  - {<<: *sign, id: cli, artifacts: archive, ids: [cli]}

# Without a suffix, because Terraform never picks a pre-release by itself.
snapshot:
  version_template: "{{ .Env.SNAPSHOT_VERSION }}"

release:
  github:
    owner: k8sreach
    name: terraform-provider-k8sreach
  extra_files: *manifest

changelog:
  use: git
