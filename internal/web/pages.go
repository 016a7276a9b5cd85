package web

func (s *Server) pageRoutes() []route { return nil }
