package compile

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const (
	reservedEnvPrefix = "SEATRIAL_"
	// ignorePortsEnv is the user's to set, for the inventory script.
	ignorePortsEnv = "SEATRIAL_IGNORE_PORTS"
)

func (c *compiler) resolveEnv(workload *plan.Workload, at *yamltree.Node, env map[string]recipe.EnvValue) {
	workload.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variable := corev1.EnvVar{Name: name, Value: env[name].Value, ValueFrom: env[name].ValueFrom}
		c.validateEnvVar(at.At("env", name), variable)
		if variable.ValueFrom != nil {
			workload.EnvRefs = append(workload.EnvRefs, variable)
		} else {
			workload.Env[name] = variable.Value
		}
	}
	for name, folders := range workload.SearchPaths {
		c.validateEnvVar(at.At("searchPaths", name), corev1.EnvVar{Name: name})
		for i, folder := range folders {
			if !path.IsAbs(folder) || strings.Contains(folder, ":") {
				c.messages.Errorf(at.At("searchPaths", name).Item(i), "expected one absolute folder, found %.60q", folder)
			}
		}
	}
}

func (c *compiler) validateEnvVar(at *yamltree.Node, variable corev1.EnvVar) {
	c.require(envName, at, variable.Name)
	if strings.HasPrefix(variable.Name, reservedEnvPrefix) && variable.Name != ignorePortsEnv {
		c.messages.Errorf(at, "variables that start with %s are the runner's; choose another name", reservedEnvPrefix)
	}
	source, sourceAt := variable.ValueFrom, at.At("valueFrom")
	if source == nil {
		return
	}
	if variable.Value != "" {
		c.messages.Errorf(at, "set value or valueFrom, not both")
	}
	c.exactlyOne(sourceAt, "secretKeyRef, configMapKeyRef or fieldRef")
	switch {
	case source.SecretKeyRef != nil:
		c.require(objectName, sourceAt.At("secretKeyRef", "name"), source.SecretKeyRef.Name)
		c.require(dataKey, sourceAt.At("secretKeyRef", "key"), source.SecretKeyRef.Key)
	case source.ConfigMapKeyRef != nil:
		c.require(objectName, sourceAt.At("configMapKeyRef", "name"), source.ConfigMapKeyRef.Name)
		c.require(dataKey, sourceAt.At("configMapKeyRef", "key"), source.ConfigMapKeyRef.Key)
	case source.FieldRef != nil:
		c.validateFieldPath(sourceAt.At("fieldRef", "fieldPath"), source.FieldRef.FieldPath)
	}
}

func (c *compiler) validateFieldPath(at *yamltree.Node, fieldPath string) {
	plain := []string{
		"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}
	keyed := strings.HasPrefix(fieldPath, "metadata.labels['") || strings.HasPrefix(fieldPath, "metadata.annotations['")
	if !keyed && !slices.Contains(plain, fieldPath) {
		c.messages.Errorf(at, "%s", yamltree.Unknown("field path", fieldPath, plain))
	}
}

func (c *compiler) validateEnvFrom(at *yamltree.Node, sources []corev1.EnvFromSource) {
	for i, source := range sources {
		item := at.Item(i)
		c.exactlyOne(item.Without("prefix"), "secretRef or configMapRef")
		c.optional(envName, item.At("prefix"), source.Prefix)
		if source.SecretRef != nil {
			c.require(objectName, item.At("secretRef", "name"), source.SecretRef.Name)
		}
		if source.ConfigMapRef != nil {
			c.require(objectName, item.At("configMapRef", "name"), source.ConfigMapRef.Name)
		}
	}
}
