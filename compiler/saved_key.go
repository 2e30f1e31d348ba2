package compiler

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/archive"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// This file says when a saved result still holds. Its key is a hash of the options, of what it was given and of each
// file that it found, so it opens only while those are as they were. The files that it missed must still be missing.

// hashTexts hashes each text after its length, so that no two lists have the same bytes.
func hashTexts(texts ...string) archive.Key {
	var room [4 << 10]byte
	joined := room[:0]
	for _, text := range texts {
		joined = append(binary.AppendUvarint(joined, uint64(len(text))), text...)
	}
	return sha256.Sum256(joined)
}

// optionsKey identifies all that every result rests on. Each option counts, unless it is named here.
func (b *Build) optionsKey() archive.Key {
	o := b.options
	has := [...]bool{o.Decrypt != nil, o.Python != nil, o.Trusted != nil}
	o.Decrypt, o.Python, o.Trusted = nil, nil, nil
	o.Incremental, o.Profile, o.Progress = false, false, nil
	return hashTexts(b.settingsText, fmt.Sprintf("%#v %v %q %d %#v", o, has, b.scopes.pin, len(b.layers), b.scopes.pillarLayout))
}

// listing is the environments that a build asked for, by layer, with their files.
type listing []listedLayer

const listingEntry = "listing"

type listedLayer struct {
	askedEnvs
	// files has a sorted list for each of the names.
	files [][]listedFile
}

type listedFile struct {
	path string
	// wasRead is false for a file of which only the size counts. Most large ones are never read.
	wasRead bool
}

func (l *listing) code(c *archive.Coder) {
	archive.List(c, (*[]listedLayer)(l), func(c *archive.Coder, layer *listedLayer) {
		archive.List(c, &layer.names, archive.String)
		archive.List(c, &layer.existing, archive.String)
		archive.Bool(c, &layer.listed)
		archive.List(c, &layer.files, func(c *archive.Coder, files *[]listedFile) {
			archive.List(c, files, func(c *archive.Coder, f *listedFile) {
				archive.String(c, &f.path)
				archive.Bool(c, &f.wasRead)
			})
		})
	})
}

func (b *Build) listFiles() (l listing) {
	for _, roots := range b.layers {
		layer := listedLayer{askedEnvs: askedOf(roots)}
		for _, name := range layer.names {
			var files []listedFile
			for _, f := range roots.Peek(name).Files {
				if !f.IsSteady() {
					panic(tree.Fault{Err: fmt.Errorf("%s has changed while it was read", f.Name)})
				}
				files = append(files, listedFile{f.Path, f.WasRead()})
			}
			layer.files = append(layer.files, files)
		}
		l = append(l, layer)
	}
	return l
}

// each visits the files that the listed environments have in a build, with what is listed for them, or nil.
func (l listing) each(b *Build, visit func(tree.Env, *tree.File, *listedFile)) {
	for layer, listed := range l {
		for i, name := range listed.names {
			for _, f := range b.layers[layer].Peek(name).Files {
				var old *listedFile
				if at, was := slices.BinarySearchFunc(listed.files[i], f.Path, func(f listedFile, path string) int { return strings.Compare(f.path, path) }); was {
					old = &listed.files[i][at]
				}
				visit(tree.Env{Name: name, Layer: tree.Layer(layer)}, f, old)
			}
		}
	}
}

// addedSince returns changes that know only of the files that have been added. It is nil if there are other environments now.
func (b *Build) addedSince(l listing) *changes {
	defer tree.IgnoreFault()
	for layer, listed := range l {
		if !listed.standsIn(b.layers[layer]) {
			return nil
		}
		listed.repeatInPillar(b.layers, layer)
	}
	c := b.newChanges()
	l.each(b, func(env tree.Env, f *tree.File, old *listedFile) {
		if old == nil {
			c.add(env, f.Path)
		}
	})
	slices.Sort(c.added)
	return c
}

// resultKeys derives the keys of one archive. It is safe for concurrent use.
type resultKeys struct {
	options archive.Key
	// digests has what each file and each folder's listing holds now. Should two have one Dep, it has both.
	digests map[memo.Dep][]func() archive.Key
	// byFound holds the digest of each set of files.
	byFound sync.Map
	// steps identifies the build's, once its lone files have been checked, and says whether they would come out the same again.
	steps func() (string, bool)
}

func (b *Build) newResultKeys(l listing) *resultKeys {
	k := &resultKeys{options: b.optionsKey(), digests: map[memo.Dep][]func() archive.Key{}}
	add := func(dep memo.Dep, digest func() archive.Key) {
		k.digests[dep] = append(k.digests[dep], sync.OnceValue(digest))
	}
	l.each(b, func(env tree.Env, f *tree.File, old *listedFile) {
		add(memo.FileDep(env, f.Path), func() archive.Key {
			var contents [sha256.Size]byte
			if old == nil || old.wasRead {
				contents = f.SHA256()
			}
			return hashTexts(f.Path, f.Name, f.Repository, strconv.FormatInt(f.Size(), 10), string(contents[:]))
		})
	})
	for layer, listed := range l {
		for _, name := range listed.names {
			env, files := tree.Env{Name: name, Layer: tree.Layer(layer)}, b.layers[layer].Peek(name)
			add(memo.ListingDep(env, ""), func() archive.Key { return hashListing(files, "") })
			for _, dir := range files.Dirs {
				add(memo.ListingDep(env, dir+"/"), func() archive.Key { return hashListing(files, dir+"/") })
			}
		}
	}
	k.steps = sync.OnceValues(func() (string, bool) { return k.identifySteps(b.lone) })
	return k
}

// hashListing identifies the files and folders below a folder.
func hashListing(files *tree.Tree, below string) archive.Key {
	names := files.Paths(below)
	first, _ := slices.BinarySearch(files.Dirs, below)
	for i := first; i < len(files.Dirs) && strings.HasPrefix(files.Dirs[i], below); i++ {
		names = append(names, files.Dirs[i]+"/")
	}
	return hashTexts(names...)
}

// key is that of a result which has found some files.
func (k *resultKeys) key(found string, given []string) archive.Key {
	digest, known := k.byFound.Load(found)
	if !known {
		all := slices.Concat(k.options[:], binary.AppendUvarint(nil, uint64(len(found))), []byte(found))
		for i := range len(found) / 8 {
			digests := k.digests[depAt(found, i)]
			all = binary.AppendUvarint(all, uint64(len(digests)))
			for _, digest := range digests {
				sum := digest()
				all = append(all, sum[:]...)
			}
		}
		sum := sha256.Sum256(all)
		digest, _ = k.byFound.LoadOrStore(found, string(sum[:]))
	}
	return hashTexts(append(slices.Clip(given), digest.(string))...)
}

// identify is the same for two compiles of one thing only if they have read the same, and so have given the same.
func (k *resultKeys) identify(in *inputs, given ...string) string {
	missed, _ := binary.Append(nil, binary.LittleEndian, in.missed) // numbers cannot fail
	key := k.key(in.found.Value(), append(given, string(missed)))
	return string(key[:])
}

func (k *resultKeys) identifySteps(lone []*loneFile) (identity string, areSure bool) {
	areSure = true
	var all []string
	for _, f := range lone {
		if f.steps != nil {
			e := loneEntry(f)
			all, areSure = append(all, k.identify(e.inputs, append(e.given, e.name)...)), areSure && e.inputs.isReusable()
		}
	}
	sum := hashTexts(all...)
	return string(sum[:]), areSure
}
