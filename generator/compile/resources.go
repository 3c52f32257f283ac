package compile

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// settleResources makes requests and limits agree. A built-in value yields to the user's; two of the user's must agree already.
func (c *compiler) settleResources(owner string, at *yamltree.Node, resources *corev1.ResourceRequirements) {
	c.validateQuantities(at.At("requests"), resources.Requests)
	c.validateQuantities(at.At("limits"), resources.Limits)
	for name, request := range resources.Requests {
		limit, limited := resources.Limits[name]
		if !limited {
			if isExact(name) {
				resources.Limits = withQuantity(resources.Limits, name, request)
			}
			continue
		}
		order := request.Cmp(limit)
		if order == 0 || order < 0 && !isExact(name) {
			continue
		}
		conflict := "is above"
		if order < 0 {
			conflict = "must equal"
		}
		switch requestAt, limitAt := at.At("requests", string(name)), at.At("limits", string(name)); {
		case requestAt.Layer.BuiltIn:
			resources.Requests[name] = limit
			c.messages.Noticef(limitAt, "%s requests %s of %s instead of the default %s, which Kubernetes would refuse with this limit", owner, &limit, name, &request)
		case limitAt.Layer.BuiltIn:
			resources.Limits[name] = request
			c.messages.Noticef(requestAt, "%s is limited to %s of %s instead of the default %s, which Kubernetes would refuse with this request", owner, &request, name, &limit)
		default:
			c.messages.Errorf(requestAt, "the request of %s %s the limit of %s (%s); change one of them", &request, conflict, &limit, limitAt.Position)
		}
	}
	for name, limit := range resources.Limits {
		if isExact(name) {
			resources.Requests = withQuantity(resources.Requests, name, limit)
		}
	}
}

// isExact reports whether Kubernetes demands that request and limit be equal.
func isExact(name corev1.ResourceName) bool { return isExtended(name) || isHugePages(name) }

func isExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func withQuantity(list corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) corev1.ResourceList {
	if list == nil {
		list = corev1.ResourceList{}
	}
	list[name] = quantity
	return list
}

func (c *compiler) validateQuantities(at *yamltree.Node, list corev1.ResourceList) {
	for name, quantity := range list {
		value := cmp.Or(at.Get(string(name)), at)
		switch {
		case isExtended(name):
			c.require(extendedResource, value, string(name))
			if quantity.MilliValue()%1000 != 0 {
				c.messages.Errorf(value, "devices come in whole numbers, not %s", &quantity)
			}
		case isHugePages(name):
			page, err := resource.ParseQuantity(strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix))
			if err != nil || page.Value() <= 0 || quantity.Value()%page.Value() != 0 {
				c.messages.Errorf(value, "expected a whole number of pages, such as hugepages-2Mi: 512Mi")
			}
		case name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
			if strings.HasSuffix(value.Text, "m") {
				c.messages.Errorf(value, "m means thousandths of a byte here; write %si", strings.ToUpper(value.Text))
			}
		case name != corev1.ResourceCPU:
			c.messages.Errorf(value, "%s (a device has a prefix, as in rdma/ib)", yamltree.Unknown("resource", string(name), []string{"cpu", "memory", "ephemeral-storage", "hugepages-2Mi"}))
		}
		if quantity.Sign() < 0 {
			c.messages.Errorf(value, "a quantity cannot be negative")
		}
	}
}
