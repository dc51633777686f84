package deploy

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestComposePassesEveryVariableAndAWritableTmp(t *testing.T) {
	variables := regexp.MustCompile(`\$\{(\w+)`).FindAllStringSubmatch(string(must(os.ReadFile("handoff.yaml"))), -1)
	for _, path := range []string{"../docker-compose.yml", "docker-compose.cluster.yml"} {
		var file struct {
			Services map[string]struct {
				Environment map[string]string
				Tmpfs       []string
			}
		}
		if err := yaml.Unmarshal(must(os.ReadFile(path)), &file); err != nil {
			t.Fatal(err)
		}
		for name, service := range file.Services {
			if !strings.HasPrefix(name, "handoff") {
				continue
			}
			for _, variable := range variables {
				if service.Environment[variable[1]] == "" {
					t.Errorf("%s does not pass %s to %s", path, variable[1], name)
				}
			}
			if !strings.Contains(strings.Join(service.Tmpfs, " "), "uid=65532") {
				t.Errorf("%s: the image's user does not own the tmpfs of %s", path, name)
			}
		}
	}
}

func TestTheUnitMayWriteTheDocumentedCheckpointFolder(t *testing.T) {
	folder := regexp.MustCompile(`checkpoint_dir: /var/lib/([\w-]+)`).FindSubmatch(must(os.ReadFile("../docs/deployment.md")))
	if folder == nil || !regexp.MustCompile(`(?m)^StateDirectory=.*\b`+string(folder[1])+`$`).Match(must(os.ReadFile("handoff.service"))) {
		t.Errorf("the unit has no StateDirectory for %q", folder)
	}
}
