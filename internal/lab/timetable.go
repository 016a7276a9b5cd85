package lab

func (l *loader) readTimetable(v value) *Timetable {
	v.table()
	return nil
}
