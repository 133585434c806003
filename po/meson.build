i18n.gettext(meson.project_name(), preset: 'glib')

test('potfiles', find_program('check-potfiles'), suite: 'po')
