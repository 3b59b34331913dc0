# One recipe for every system. build_installer.py adds the wheel, the licence and the lists of packages.
{% set version = environ["LOOPWRIGHT_VERSION"] %}
{% set wheel = "loopwright-" ~ version ~ "-py3-none-any.whl" %}
name: Loopwright
version: "{{ version }}"
company: Loopwright
license_file: LICENSE.txt

channels:
  - conda-forge
specs: specs.txt
exclude:
  - slycot  # optional for python-control, and under the GPL
virtual_specs:
  - __glibc >=2.28  # [linux]
  - __osx >=14  # [osx]

extra_files:
  - {{ wheel }}: share/loopwright/{{ wheel }}
  - gpu-specs.txt: share/loopwright/gpu-specs.txt
  - installation.py: share/loopwright/installation.py
  - freedesktop.py: share/loopwright/freedesktop.py
  - menu.json: Menu/loopwright.json  # [not linux]
post_install: post_install.sh  # [unix]
post_install: post_install.bat  # [win]
pre_uninstall: pre_uninstall.bat  # [win]

installer_type: sh  # [linux]
installer_type: pkg  # [osx]
installer_type: exe  # [win]
default_prefix: ${HOME}/.local/opt/loopwright  # [linux]
default_prefix: '%LOCALAPPDATA%\Programs\Loopwright'  # [win]
default_prefix_domain_user: '%LOCALAPPDATA%\Programs\Loopwright'  # [win]
default_location_pkg: Library  # [osx]
pkg_name: loopwright  # [osx]
pkg_domains: {enable_anywhere: false, enable_currentUserHome: true}  # [osx]
reverse_domain_identifier: app.loopwright  # [osx]
uninstall_name: Loopwright {{ version }}  # [win]
check_path_spaces: false

# It is an application: it leaves the user's shell, Python and conda alone.
initialize_conda: false
register_envs: false
register_python: false

welcome_text: This installs Loopwright with a Python of its own.  # [osx]
readme_text: ""  # [osx]
conclusion_text: Loopwright is installed, and stands among your applications.
build_outputs:
  - hash: {algorithm: sha256}
