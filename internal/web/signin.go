package web

func (s *Server) signInRoutes() []route { return nil }
