package web

func (s *Server) pageRoutes() []route {
	return []route{{pattern: "GET /static/{file}", handle: s.serveStatic, public: true}}
}
