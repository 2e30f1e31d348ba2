package web

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/auth"
)

const cookieName = "saltern_session"

func mayRead(t *api.Token) bool {
	return t != nil && (t.Role == api.RoleAdmin || t.Role == api.RoleOperator || t.Role == api.RoleReadOnly)
}

func (s *site) tokenOf(r *http.Request) *api.Token {
	if cookie, err := r.Cookie(cookieName); err == nil {
		if t := s.Session(cookie.Value); mayRead(t) {
			return t
		}
	}
	return nil
}

func (s *site) signedIn(h handler) handler {
	return func(v *view) (string, any, error) {
		if v.Token != nil {
			return h(v)
		}
		next := strings.TrimPrefix(v.r.URL.RequestURI(), Prefix)
		if v.r.Method == http.MethodPost {
			return v.redirect(link("sign-in", "next", link("saltenv", "name", v.r.PostFormValue("saltenv")), "undone", 1))
		}
		if !ownPage.MatchString(next) {
			next = ""
		}
		return v.redirect(link("sign-in", "next", next))
	}
}

// ownPage fits no address that leads elsewhere.
var ownPage = regexp.MustCompile(`^[a-z]+(\?[[:graph:]]*)?$`)

type signInPage struct{ Next, Refusal string }

func (s *site) signInForm(v *view) (string, any, error) {
	v.Title = "Sign in"
	page := signInPage{Next: v.query.Get("next")}
	if v.query.Has("undone") {
		page.Refusal = "Your sign-in had ended, so nothing was done. Sign in, and then do it again."
	}
	return "sign-in", page, nil
}

func (s *site) signIn(v *view) (string, any, error) {
	secret, page := strings.TrimSpace(v.r.PostFormValue("token")), signInPage{Next: v.r.PostFormValue("next")}
	if t := s.Authenticate(secret); !mayRead(t) {
		if page.Refusal = "That token is not known here, or has ended."; t != nil {
			page.Refusal = "The pages need a token of the role admin, operator or read-only."
		}
		v.Title, v.status = "Sign in", http.StatusForbidden
		return "sign-in", page, nil
	}
	s.setCookie(v, s.Auth.NewSession(secret), int(auth.SessionLifetime.Seconds()))
	if !ownPage.MatchString(page.Next) {
		page.Next = "./"
	}
	return v.redirect(page.Next)
}

func (s *site) signOut(v *view) (string, any, error) {
	s.setCookie(v, "", -1)
	if cookie, err := v.r.Cookie(cookieName); err == nil {
		if err := s.EndSession(v.r.Context(), cookie.Value); err != nil {
			s.log.Error("a sign-out was not recorded", "cause", err)
			v.Title, v.Token, v.status = "Sign in", nil, http.StatusServiceUnavailable
			return "sign-in", signInPage{Refusal: "This browser is signed out, but the server could not record that. A copy of its cookie works until it expires or its token is revoked."}, nil
		}
	}
	return v.redirect("sign-in")
}

// setCookie gives no path, so the cookie goes to the pages and not to the API. Lax lets a link from a forge arrive signed in.
func (s *site) setCookie(v *view, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || s.behindTLS || v.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
