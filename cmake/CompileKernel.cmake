# cmake -DSOURCE=<file> -DIMAGE=<fatbin> -DSYMBOL=<name> -DSTRICT=<bool> -P CompileKernel.cmake -- <nvcc> <flag>...
#
# Compiles a kernel file, holds ptxas's report to our rules, and writes <fatbin>.cpp, which embeds the code as <name>.
# A breach is a warning, or with STRICT an error. The report is kept in <fatbin>.txt.

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE ${last})
  if(past_dashes)
    list(APPEND command "${CMAKE_ARGV${index}}")
  elseif(CMAKE_ARGV${index} STREQUAL "--")
    set(past_dashes TRUE)
  endif()
endforeach()

file(REMOVE ${IMAGE}.cpp)
execute_process(COMMAND ${command} -fatbin -Xptxas=-v -MT ${IMAGE}.cpp ${SOURCE} -o ${IMAGE}
                RESULT_VARIABLE failed OUTPUT_VARIABLE report ERROR_VARIABLE report)
file(WRITE ${IMAGE}.txt "${report}")
if(failed OR report MATCHES "warning")
  message("${report}")
endif()
if(failed)
  message(FATAL_ERROR "${SOURCE} did not compile")
endif()

set(breach WARNING)
if(STRICT)
  set(breach FATAL_ERROR)
endif()
if(report MATCHES "properties for ([^\n]+)\n +([1-9][0-9]* bytes stack frame[^\n]*)")
  message(${breach} "${CMAKE_MATCH_1} uses local memory: ${CMAKE_MATCH_2}")
endif()
# ptxas only remarks on it when it makes wgmma synchronous or ignores setmaxnreg.
if(report MATCHES "Potential Performance Loss[^\n]*")
  message(${breach} "${SOURCE}: ${CMAKE_MATCH_0}")
endif()

file(WRITE ${IMAGE}.cpp
     "asm(R\"(\n.pushsection .nv_fatbin, \"a\"\n.balign 8\n.globl ${SYMBOL}\n.hidden ${SYMBOL}\n"
     "${SYMBOL}: .incbin \"${IMAGE}\"\n.popsection\n)\");\n")
