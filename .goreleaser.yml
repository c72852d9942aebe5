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
  - <<: *build
    id: others
    goos: [darwin, windows]
    skip: "{{ .IsSnapshot }}"

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# The registry wants a binary, detached signature of the checksums.
signs:
  - artifacts: checksum
    stdin: "{{ .Env.GPG_PASSPHRASE }}"
    args: [--batch, --pinentry-mode=loopback, --passphrase-fd=0, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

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
