package compiler

// RenderedFiles returns the text of each template that a minion's states deploy, by ID and path.
// That of a template which could not be rendered is nil.
func (b *Build) RenderedFiles(minion string) map[[2]string]*string {
	files := map[[2]string]*string{}
	for _, o := range b.minions {
		for i := 0; o.minion.ID == minion && i < len(o.deployed); i++ {
			d := o.deployed[i]
			if key := [2]string{d.ID, d.Destination}; d.Text != nil {
				text := string(d.Text.Append(nil))
				files[key] = &text
			} else if files[key] == nil {
				files[key] = nil
			}
		}
	}
	return files
}

// FollowRelease compiles every minion as a release such as 3006.29 does, and leaves its grains as they are.
func (o *Options) FollowRelease(release string) { o.saltRelease, o.VersionFromGrains = release, true }
