package gitfs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

var multiAcks = []capability.Capability{capability.MultiACK, capability.MultiACKDetailed}

// Azure DevOps refuses a client that does not ask for multi_ack. go-git hides that capability, since it cannot
// negotiate in rounds. A mirror needs none: it names all that it has at once, and go-git reads any number of answers.
func init() {
	transport.UnsupportedCapabilities = slices.DeleteFunc(transport.UnsupportedCapabilities, func(c capability.Capability) bool { return slices.Contains(multiAcks, c) })
}

// limitAcks does without multi_ack over a pipe or a bare socket. The answers are read only once all
// has been sent, and with many branches they would fill its buffer and stop both sides.
func limitAcks(endpoint *transport.Endpoint, offered *capability.List) {
	if endpoint.Protocol == "file" || endpoint.Protocol == "git" {
		for _, c := range multiAcks {
			offered.Delete(c)
		}
	}
}

var errSHA256 = errors.New("its objects are named by SHA-256, and saltern can mirror only repositories that use SHA-1")

// explain words a failure to list a remote's refs.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return ErrEmpty
	}
	if unexpected, ok := errors.AsType[*packp.ErrUnexpectedData](err); ok && strings.Contains(string(unexpected.Data), "object-format=sha256") {
		return errSHA256
	}
	// go-git passes on only the first line of git's advice.
	if _, path, found := strings.Cut(err.Error(), "detected dubious ownership in repository at "); found {
		return fmt.Errorf("git refuses it, since another user owns it; if you trust that user, run as root: git config --system --add safe.directory %s", path)
	}
	return err
}
