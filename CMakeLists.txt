cmake_minimum_required(VERSION 3.16)
project(attr_perception)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Attribute.msg
  msg/ObjectAttributes.msg
  msg/ObjectAttributesArray.msg
  DEPENDENCIES builtin_interfaces std_msgs)

# ament_python_install_package cannot share a package with generated messages, so the code is installed beside them.
ament_get_python_install_dir(python_dir)
set(package_dir ${python_dir}/${PROJECT_NAME})
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${package_dir}
  PATTERN "*.pyc" EXCLUDE PATTERN config EXCLUDE PATTERN definitions EXCLUDE PATTERN training EXCLUDE)
# The three that are left out above are links, which would dangle.
install(DIRECTORY config training DESTINATION ${package_dir} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY msg/ DESTINATION ${package_dir}/definitions)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(PROGRAMS scripts/glidenet_node scripts/vadn_node DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/attr-perception DESTINATION bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
